"""A scheduler for tests. It hands out a mock project's work once, and keeps what comes back."""

import hashlib
import http.server
import json
import random
import re
import threading
from pathlib import Path
from xml.etree import ElementTree


def xml(tag, *children, **leaves):
    lines = [f"<{k}/>\n" if v is True else f"<{k}>{v}</{k}>\n" for k, v in leaves.items()]
    return f"<{tag}>\n{''.join(lines)}{''.join(children)}</{tag}>\n"


class Key:
    """A throw-away RSA key, because the client runs only signed programs."""

    def __init__(self):
        draw = random.Random(1)
        odd_numbers = iter(lambda: draw.getrandbits(512) | 3 << 510 | 1, None)
        primes = (n for n in odd_numbers if pow(2, n - 1, n) == 1)
        p, q = next(primes), next(primes)
        self.modulus, self.secret = p * q, pow(65537, -1, (p - 1) * (q - 1))
        self.public = "\n1024" + self.hex_of(self.modulus, 65537)

    @staticmethod
    def hex_of(*numbers):
        return re.sub("(.{64})", r"\n\1", "".join(f"{n:0256x}" for n in numbers)) + "\n.\n"

    def signature(self, md5):
        block = b"\0\1" + b"\xff" * 93 + b"\0" + md5.encode()
        return self.hex_of(pow(int.from_bytes(block, "big"), self.secret, self.modulus))


class Scheduler(http.server.ThreadingHTTPServer):
    """`plans` gives a part of the plan class's name for each work unit."""

    def __init__(self, project, plans):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.key, self.files, self.uploads, self.reports = Key(), {}, {}, {}
        self.work = "".join(self.task(project, name, plan) for name, plan in plans.items())
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def file_info(self, path, is_program=False):
        if path.name in self.files:
            return ""
        data = self.files[path.name] = path.read_bytes()
        md5 = hashlib.md5(data).hexdigest()
        extra = (
            {"executable": True, "file_signature": self.key.signature(md5)} if is_program else {}
        )
        url = self.url + path.name
        return xml("file_info", name=path.name, url=url, nbytes=len(data), md5_cksum=md5, **extra)

    def app_version(self, folder, app):
        version = ElementTree.parse(folder / "version.xml")
        text, parts = "", []
        for file in version.iter("file"):
            name = file.findtext("physical_name")
            text += self.file_info(folder / name, is_program=True)
            use = {tag: True for tag in ("main_program", "copy_file") if file.find(tag) is not None}
            if logical := file.findtext("logical_name"):
                use["open_name"] = logical
            parts.append(xml("file_ref", file_name=name, **use))
        is_gpu = "opencl" in folder.name
        if is_gpu:
            parts.append(xml("coproc", type="NVIDIA", count=1))
        platform, plan = folder.name.split("__")
        which = {"version_num": 100, "platform": platform, "plan_class": plan}
        api, cpus = version.findtext("api_version"), 0.5 if is_gpu else 1
        text += xml("app_version", *parts, app_name=app, api_version=api, avg_ncpus=cpus, **which)
        return text, which

    def task(self, project, name, plan):
        unit = json.loads((project / "work" / f"{name}.json").read_text())
        app = unit["appname"]
        text, which = self.app_version(next(project.glob(f"apps/{app}/*/*_{plan}_*")), app)
        inputs = []
        for logical, physical in unit["files"].items():
            text += self.file_info(project / "download" / physical)
            inputs.append(xml("file_ref", file_name=physical, open_name=logical))
        settings = {k: v for k, v in unit.items() if k.startswith(("rsc_", "command_line"))}
        text += xml("workunit", *inputs, name=name, app_name=app, **settings)
        output = Path(project, unit["result_template"]).read_text()
        output = output.replace("<OUTFILE_0/>", name + "_out").replace("<UPLOAD_URL/>", self.url)
        output = re.sub("</?output_template>", "", output).replace("url>", "upload_url>")
        own = xml("result", name=name, wu_name=name, report_deadline=2**31 - 1, **which)
        output = output.replace("<result>\n", own.removesuffix("</result>\n"))
        return xml("app", name=app, fraction_done_exact=True) + text + output

    def answer(self, request):
        if b"<get_file_size>" in request[:1000]:
            return xml("data_server_reply", status=0, file_size=0)
        if b"<file_upload>" in request[:1000]:
            head, _, data = request.partition(b"<data>\n")
            self.uploads[re.search("<name>(.*)_out<", head.decode())[1]] = data
            return xml("data_server_reply", status=0)
        key = f"<code_sign_key>{self.key.public}</code_sign_key>\n"
        reply, self.work = self.work and key + self.work, ""
        for report in re.findall("<result>(.*?)</result>", request.decode(), re.S):
            name = re.search("<name>(.*?)<", report)[1]
            self.reports[name] = report
            reply += xml("result_ack", name=name)
        return xml("scheduler_reply", reply, project_name="Test", master_url=self.url)


class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, data):
        self.send_response(200)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        master = f'<link rel="boinc_scheduler" href="{self.server.url}cgi">'.encode()
        self.reply(self.server.files.get(self.path[1:], master))

    def do_POST(self):
        self.reply(
            self.server.answer(self.rfile.read(int(self.headers["Content-Length"]))).encode()
        )

    def log_message(self, *_):
        pass

#include "tools/boinc/layout.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace starwake::boinc {

std::string input_template(std::span<const Input> inputs) {
  std::string files;
  std::string references;
  for (const Input& input : inputs) {
    files += fmt::format("  <file_info>\n{}  </file_info>\n",
                         input.is_shared ? "    <no_delete/>\n" : "");
    references += fmt::format("    <file_ref>\n      <open_name>{}</open_name>\n    </file_ref>\n",
                              input.logical_name);
  }
  return fmt::format("<input_template>\n{}  <workunit>\n{}  </workunit>\n</input_template>\n",
                     files, references);
}

std::string output_template() {
  return fmt::format(R"(<output_template>
  <file_info>
    <name><OUTFILE_0/></name>
    <generated_locally/>
    <upload_when_present/>
    <gzip_when_done/>
    <max_nbytes>{}</max_nbytes>
    <url><UPLOAD_URL/></url>
  </file_info>
  <result>
    <file_ref>
      <file_name><OUTFILE_0/></file_name>
      <open_name>{}</open_name>
    </file_ref>
  </result>
</output_template>
)",
                     kResultSizeLimit, kResultName);
}

void check_project(const Path& folder) {
  if (!std::filesystem::exists(folder / "config.xml"))
    throw Error("{} is not a BOINC project's folder: it has no config.xml", folder.string());
}

bool is_plain(std::string_view word, std::string_view others) {
  return !word.empty() && std::ranges::all_of(word, [&](unsigned char c) {
    return std::isalnum(c) != 0 || others.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

}  // namespace starwake::boinc

// What the science libraries may ask of the program that runs them.
#pragma once

#include <string_view>

namespace starwake {

// The default does nothing and never stops, which suits tests and embedding.
class Host {
 public:
  virtual ~Host() = default;

  // One line for the user that is not a result.
  virtual void note(std::string_view /*line*/) {}

  // The share of the whole job that is done, from 0 to 1.
  virtual void progress(double /*fraction*/) {}

  // Called often, with the device idle. Blocks while the job is paused, and throws Interrupted if
  // it must stop; the job then saves its last whole state as the exception passes.
  virtual void yield() {}

  virtual bool checkpoint_due() { return false; }
  virtual void checkpoint_done() {}
};

// Lets another host pause and stop a job, but tells it nothing, unless notes are wanted.
class QuietHost : public Host {
 public:
  explicit QuietHost(Host& host) : host_(host) {}
  void note(std::string_view line) override {
    if (passes_notes) host_.note(line);
  }
  void yield() override { host_.yield(); }

  bool passes_notes = false;

 private:
  Host& host_;
};

}  // namespace starwake

// The command's side of a profile that is being written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "tools/markword/new_file.hpp"
#include "tools/markword/preload.hpp"
#include "tools/markword/profile/draft.hpp"
#include "tools/markword/profile/watch.hpp"
#include "tools/markword/program.hpp"

namespace mw::profile {

class Recording {
 public:
  enum class Scope : uint8_t { waits, processes_only };

  // Creates the file at its full size, so that a disk that fills up cannot fault the program. It
  // has no name yet, and what is at `path` is not touched.
  Recording(const std::filesystem::path& path, uint64_t bytes, const Words& command, Scope scope);

  // Gives the file its name, and keeps what was there as PATH.old. Throws if another run is being
  // recorded there.
  void publish();

  void refuse_if_in_use() const;

  // For a program that could not be started: puts back what publish() has moved.
  void withdraw();
  [[nodiscard]] bool was_withdrawn() const;

  // The value of kVariable for the program, once the file is published.
  [[nodiscard]] std::string variable() const;

  // The same for a file that is not to be kept. It has an unused name for as long as this exists.
  std::string publish_briefly();

  // The caller is about to become the program.
  void note_start(const Launch& start);

  // These keep the kernel's figures in the file up to date meanwhile.
  void await_program();
  void await_writers();

  // Trims the file and adds its checksum, once no process can write to it any more. If it may not
  // wait for that, it returns false with nothing done.
  bool finish(bool may_wait);

  // Makes the file this profile, finished. One that has no end yet must be the file's own.
  void seal(std::string packed);

  // Lets go of the readers and the later recordings that are waiting for the program's end.
  void announce_end();

  [[nodiscard]] Profile read() const;
  [[nodiscard]] int descriptor() const { return file_.descriptor(); }

 private:
  void move_earlier_file_away();
  void write_at(uint64_t offset, std::string_view bytes);
  [[nodiscard]] std::string content() const;

  NewFile file_;
  Watch watch_{file_.descriptor()};
  Draft start_{Header{}};  // What the file began with.
  bool moved_earlier_file_ = false;
  OwnedDescriptor oldest_file_;  // What was at PATH.old.
};

// Whether the file starts as a profile of any version does.
bool is_profile(const std::filesystem::path& path);

// A profile is finished just after its program has ended. If this is that moment, waits.
void await_finish(const std::filesystem::path& path);

}  // namespace mw::profile

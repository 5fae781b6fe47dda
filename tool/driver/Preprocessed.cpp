#include "tool/driver/Preprocessed.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace memcuda {
namespace {

/// `# 1 "name" 1 3`: the next line's place. Flag 1 enters a file, and 3 marks a system header.
struct LineMarker {
  unsigned line = 0;
  std::string file;
  StringRef flags;
};

std::optional<LineMarker> parseMarker(StringRef text) {
  LineMarker marker;
  if (!text.consume_front("# ") || text.consumeInteger(10, marker.line) ||
      !text.consume_front(" \""))
    return std::nullopt;
  std::tie(text, marker.flags) = text.rsplit('"');
  // The preprocessor puts a backslash before a quote or a backslash.
  for (size_t at = 0; at < text.size(); ++at)
    marker.file += text[text[at] == '\\' && at + 1 < text.size() ? ++at : at];
  return marker;
}

} // namespace

std::vector<IncludedFile> includedFiles(StringRef preprocessed) {
  std::vector<IncludedFile> files;
  for (StringRef line : split(preprocessed, '\n'))
    if (std::optional<LineMarker> marker = parseMarker(line);
        marker && marker->flags.starts_with(" 1") && !marker->file.starts_with("<"))
      files.push_back({marker->file, marker->flags.contains('3')});
  return files;
}

std::optional<abi::SourceLine> findDirective(StringRef preprocessed) {
  abi::SourceLine place;
  for (StringRef line : split(preprocessed, '\n')) {
    // The preprocessor has normalised the start of a pragma.
    if (StringRef rest = line.ltrim();
        rest.consume_front("#pragma memcuda") && (rest.empty() || isSpace(rest.front())))
      return place;
    ++place.line;
    if (std::optional<LineMarker> marker = parseMarker(line))
      place = {marker->file, marker->line};
  }
  return std::nullopt;
}

std::string renameStandardInput(StringRef preprocessed, StringRef file) {
  std::string name;
  for (char c : file)
    name += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  std::string renamed;
  for (StringRef line : split(preprocessed, '\n')) {
    if (std::optional<LineMarker> marker = parseMarker(line); marker && marker->file == "<stdin>")
      renamed += ("# " + Twine(marker->line) + " \"" + name + "\"" + marker->flags).str();
    else
      renamed += line;
    renamed += '\n';
  }
  return renamed;
}

} // namespace memcuda

// Finds the edges in a Y4M video.
#include "EdgeDetector.h"
#include "Y4m.h"

using namespace media;

static void findEdges(const std::string &input, const std::string &output, int threshold) {
  refuseSameFile(input, output);
  Y4mReader reader(input);
  Y4mWriter writer(output, reader);
  {
    Progress progress("frames", reader.expectedFrames);
    auto read = [&](uint8_t *picture) { return reader.read(picture) ? reader.pixels() : 0; };
    auto write = [&](const uint8_t *edges, size_t) {
      writer.write(edges);
      progress.advance(1);
    };
    EdgeDetector{reader.width, reader.height, threshold}.run(read, write);
  }
  writer.close();
  if (!reader.damage.empty())
    throw std::runtime_error(reader.damage + "; the " + std::to_string(reader.frames) +
                             " before it are in '" + output + "'");
}

int main(int count, char **words) {
  if (count != 3 && count != 4) {
    std::fputs("usage: find_edges IN.y4m OUT.y4m [THRESHOLD]\n"
               "- is a standard stream. A higher threshold than 60 finds fewer edges.\n",
               stderr);
    return 2;
  }
  try {
    double threshold = numberIn(count == 4 ? words[3] : "60", 1, 2040, "the threshold");
    findEdges(words[1], words[2], static_cast<int>(threshold));
  } catch (const std::exception &error) {
    std::fprintf(stderr, "find_edges: %s\n", error.what());
    return 1;
  }
}

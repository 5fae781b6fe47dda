// Each program's launches for one frame, for the benchmark's versions that are no pipelines.
//
// `memory` gives the arrays between the kernels, and copies of tables. The result takes a launcher,
// a frame and the place for its result.
#pragma once

#include "Clips.h"

namespace media {

template <class Memory> auto stepsOf(const EdgeDetector &p, Memory &memory) {
  auto *smooth = memory.holding(std::vector<uint8_t>(p.inputs()));
  auto *gradient = memory.holding(std::vector<uint16_t>(p.inputs()));
  return [=](auto launch, const uint8_t *picture, uint8_t *edges) {
    launch(blur, p.grid(), {16, 16}, picture, smooth, p.width, p.height);
    launch(findGradient, p.grid(), {16, 16}, smooth, gradient, p.width, p.height);
    launch(thin, p.grid(), {16, 16}, gradient, edges, p.width, p.height, p.threshold);
  };
}

template <class Memory> auto stepsOf(const DctCoder &p, Memory &memory) {
  auto *basis = memory.holding(DctCoder::makeBasis());
  auto *zigzag = memory.holding(DctCoder::makeZigzag());
  auto *rows = memory.holding(std::vector<float>(p.inputs()));
  auto *coefficients = memory.holding(std::vector<float>(p.inputs()));
  return [=](auto launch, const uint8_t *picture, int8_t *levels) {
    int count = p.width * p.height;
    launch(transformRows, p.grid(), {8, 8}, picture, basis, rows, p.width, p.height);
    launch(transformColumns, p.grid(), {8, 8}, rows, basis, coefficients, p.width, p.height);
    launch(quantise, blocksFor(count), 256, coefficients, zigzag, levels, p.width, count);
  };
}

template <class Memory> auto stepsOf(const MotionEstimator &p, Memory &memory) {
  auto *previous = memory.holding(std::vector<uint8_t>(p.inputs()));
  auto *differences = memory.holding(std::vector<uint16_t>(size_t{candidates} * p.blocks()));
  return [=](auto launch, const uint8_t *picture, int8_t *vectors) {
    launch(compareBlocks, p.grid(), 96, picture, previous, differences, p.width, p.height);
    launch(pickBest, blocksFor(p.blocks()), 256, differences, vectors, p.blocks());
    launch(keepPicture, blocksFor(p.inputs()), 256, picture, previous, p.width * p.height);
  };
}

/// Returns the steps that put a frame behind its history, in `joined`.
template <class Sample, class Memory>
auto joiningSteps(int kept, int count, float *joined, Memory &memory) {
  auto *history = memory.holding(std::vector<float>(kept));
  return [=](auto launch, const Sample *frame) {
    launch(prependHistory<Sample>, blocksFor(count), 256, history, frame, joined, kept, count);
    launch(keepHistory, blocksFor(kept), 256, joined, history, kept, count);
  };
}

template <class Memory> auto stepsOf(const Spectrogram &p, Memory &memory) {
  auto *joined = memory.holding(std::vector<float>(hop + p.samples));
  auto *power = memory.holding(std::vector<float>(p.samples));
  auto join = joiningSteps<int16_t>(hop, p.samples, joined, memory);
  return [=](auto launch, const int16_t *sound, uint8_t *shades) {
    join(launch, sound);
    launch(transformWindows, p.samples / hop, hop, joined, power);
    launch(shade, blocksFor(p.samples), 256, power, shades, p.samples);
  };
}

template <class Memory> auto stepsOf(const FilterBank &p, Memory &memory) {
  auto *filters = memory.holding(FilterBank::makeFilters());
  auto *gains = memory.holding(std::vector<float>(p.gains.begin(), p.gains.end()));
  auto *joined = memory.holding(std::vector<float>(p.kept() + p.samples));
  auto *bands = memory.holding(std::vector<float>(size_t{bandCount} * p.samples));
  auto join = joiningSteps<float>(p.kept(), p.samples, joined, memory);
  return [=](auto launch, const float *sound, float *mixed) {
    join(launch, sound);
    launch(separateBands, {blocksFor(p.samples), bandCount}, 256, joined, filters, bands,
           p.channels, p.samples);
    launch(mixBands, blocksFor(p.samples), 256, bands, gains, mixed, p.samples);
  };
}

template <class Memory> auto stepsOf(const FmRadio &p, Memory &memory) {
  const int received = static_cast<int>(p.inputs()), heard = p.samples + toneTaps - 1;
  auto *channel = memory.holding(FmRadio::channelFilter());
  auto *bass = memory.holding(FmRadio::toneFilter(false));
  auto *middle = memory.holding(FmRadio::toneFilter(true));
  auto *joined = memory.holding(std::vector<float>(radioHistory + received));
  auto *baseband = memory.holding(std::vector<float2>(heard + 1));
  auto *sound = memory.holding(std::vector<float>(heard));
  auto *low = memory.holding(std::vector<float>(p.samples));
  auto *wide = memory.holding(std::vector<float>(p.samples));
  auto join = joiningSteps<int16_t>(radioHistory, received, joined, memory);
  return [=](auto launch, const int16_t *signal, float *shaped) {
    join(launch, signal);
    launch(selectChannel, blocksFor(heard + 1), 256, joined, channel, baseband, heard + 1);
    launch(demodulate, blocksFor(heard), 256, baseband, sound, heard);
    launch(filterTone, blocksFor(p.samples), 256, sound, bass, low, p.samples);
    launch(filterTone, blocksFor(p.samples), 256, sound, middle, wide, p.samples);
    launch(equalise, blocksFor(p.samples), 256, sound, low, wide, shaped, p.gains, p.samples);
  };
}

} // namespace media

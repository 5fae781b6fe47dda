// Random pipelines equal their sequential loops. One loop stands for them all: a seed chooses which
// parts of which arrays its actors use, which arrays are buffers, and how long each kernel takes.
// SHARES: 0.4 auto
// GPUS: 3
// RANKS: 3
#include "launch_check.h"

#include <random>

constexpr int arrays = 6, length = 2048, actors = 7;
using Word = unsigned;

struct Step {
  int first, second, target;
  int begin, count;
  /// 0 overwrites, 1 updates, and 2 updates some elements.
  int kind;
  int rounds;
};

__host__ __device__ Word mixed(Word a, Word b, int frame, int rounds) {
  for (int round = 0; round < rounds; ++round)
    a = a * 1664525u + b + frame;
  return a;
}

__global__ void mix(const Word *a, const Word *b, Word *out, Step step, int frame) {
  int i = globalX();
  if (i >= step.count)
    return;
  Word value = mixed(a[i], b[i], frame, step.rounds);
  if (step.kind == 0)
    out[i] = value;
  else if (step.kind == 1 || value % 3 == 0)
    out[i] += value;
}

static void mixOnHost(const Word *a, const Word *b, Word *out, Step step, int frame) {
  for (int i = 0; i < step.count; ++i) {
    Word value = mixed(a[i], b[i], frame, step.rounds);
    if (step.kind != 2 || value % 3 == 0)
      out[i] = value + (step.kind == 0 ? 0 : out[i]);
  }
}

struct Model {
  explicit Model(unsigned seed) {
    std::mt19937 random(seed);
    auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    frames = 1 + below(24);
    for (int array = 0; array < arrays; ++array) {
      isBuffer[array] = below(4) > 0;
      for (int i = 0; i < length; ++i)
        memory[array].push_back(random());
    }
    // Most read what the iteration has written, as real pipelines do.
    for (int actor = 0; actor < actors; ++actor) {
      auto input = [&] {
        return actor > 0 && below(8) > 0 ? steps[below(actor)].target : below(arrays);
      };
      int begin = below(4) == 0 ? below(length) : 0;
      steps[actor] = {input(),
                      input(),
                      below(3) == 0 ? below(arrays) : actor % arrays,
                      begin,
                      below(5) == 0 ? below(length - begin + 1) : length - begin,
                      below(4) == 0 ? 1 + below(2) : 0,
                      below(3) == 0 ? 200 : 1};
    }
  }

  int frames;
  bool isBuffer[arrays];
  Step steps[actors];
  std::vector<Word> memory[arrays];
  Word digest = 0;
};

struct Operands {
  const Word *a, *b;
  Word *out;
};

static Operands operandsOf(Model &model, const Step &step) {
  return {&model.memory[step.first][step.begin], &model.memory[step.second][step.begin],
          &model.memory[step.target][step.begin]};
}

static void digest(Word &sum, const Word *values, int count) {
  for (int i = 0; i < count; ++i)
    sum = sum * 31 + values[i];
}

static void runInOrder(Model &model) {
  for (int frame = 0; frame < model.frames; ++frame) {
    for (const Step &step : model.steps) {
      Operands at = operandsOf(model, step);
      mixOnHost(at.a, at.b, at.out, step, frame);
    }
    const Step &last = model.steps[actors - 1];
    digest(model.digest, operandsOf(model, last).out, last.count);
  }
}

#define BUFFER(array) model.memory[array] [0:model.isBuffer[array] ? length : 0]
#define PRAGMA(text) _Pragma(#text)
#define LAUNCH(k)                                                                                  \
  PRAGMA(memcuda launch tune)                                                                      \
  mix<<<blocks(s##k.count, 128), 128>>>(o##k.a, o##k.b, o##k.out, s##k, frame)
#define STAGE(k)                                                                                   \
  PRAGMA(memcuda stage in(o##k.a [0:s##k.count], o##k.b [0:s##k.count],                            \
                          o##k.out [0:s##k.kind ? s##k.count : 0])out(o##k.out [0:s##k.count]))    \
  mixOnHost(o##k.a, o##k.b, o##k.out, s##k, frame)
#define ACTOR(k)                                                                                   \
  const Step s##k = model.steps[k];                                                                \
  const Operands o##k = operandsOf(model, s##k)

static void runAsPipeline(Model &model) {
  ACTOR(0);
  ACTOR(1);
  ACTOR(2);
  ACTOR(3);
  ACTOR(4);
  ACTOR(5);
  ACTOR(6);
#pragma memcuda pipeline buffer(BUFFER(0), BUFFER(1), BUFFER(2), BUFFER(3), BUFFER(4), BUFFER(5))
  for (int frame = 0; frame < model.frames; ++frame) {
    STAGE(0);
    LAUNCH(1);
    LAUNCH(2);
    LAUNCH(3);
    STAGE(4);
    LAUNCH(5);
    LAUNCH(6);
#pragma memcuda stage in(o6.out[0 : s6.count])
    digest(model.digest, o6.out, s6.count);
  }
}

int main(int argumentCount, char **arguments) {
  unsigned seeds = argumentCount > 1 ? std::stoul(arguments[1]) : 100;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Model expected(seed), actual(seed);
    runInOrder(expected);
    runAsPipeline(actual);
    bool isSame = expected.digest == actual.digest;
    for (int array = 0; array < arrays; ++array)
      isSame = isSame && (actual.isBuffer[array] || expected.memory[array] == actual.memory[array]);
    if (!isSame)
      std::printf("seed %u differs\n", seed);
    EXPECT(isSame);
  }
  return ok();
}

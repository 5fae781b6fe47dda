// Printed by `costs fit`, from samples/costs/measurements.txt.
#include "runtime/cost/Coefficients.h"

namespace memcuda::cost {

// clang-format off
constinit const Coefficients fitted = {
    .operations = {{{
        {  0.24,  0.118,    0.1}, // Index
        {0.0618, 0.0686,    0.1}, // LoopIndex
        { 0.364,  0.496,   0.12}, // Integer
        {  0.22,   0.23,    0.2}, // Float
        { 0.449,   0.78,    0.2}, // Double
        {  5.29,   25.4,      3}, // IntegerDivision
        {  3.19,      6,    1.5}, // FloatDivision
        {  6.35,   16.2,      2}, // DoubleDivision
        {  6.24,   15.9,      6}, // FloatFunction
        {  17.6,   46.8,     12}, // DoubleFunction
        {  1.13,   1.32,      2}, // DivergentBranch
        { 0.441,  0.118,   0.15}, // UniformAccess
        { 0.867,  0.998,   0.25}, // ConsecutiveAccess
        {  1.93,   3.06,   0.25}, // InterleavedAccess
        {  33.4,     18,    0.7}, // StridedAccess
        {  7.91,   11.1,    0.7}, // IndirectAccess
        {  0.68,  0.649,    0.2}, // SharedAccess
        {  15.5,   15.3,    0.4}, // ScatteredAccess
        {  2.88,   22.3,      1}, // SharedAtomic
        {    75,   25.9,    1.5}, // GlobalAtomic
        {     2,   2.27,    1.5}, // UniformAtomic
        {  1.11,   3.39,     20}, // Barrier
        { 0.756,  0.727,     20}, // WarpOperation
        { 0.654,  0.353,   0.25}, // ChainCycle
    }}},
    .launchNanoseconds = 7.5e+03,
    .dispatchCycles = 1.04,
    .contendedCycles = 1.48,
    .arithmeticLatency = 1.31,
    .functionLatency = 30.3,
    .sharedLatency = 13.2,
    .globalLatency = 50.4,
    .bandwidthShare = 0.751,
    .cacheSpeedup = 1.92,
    .missBytes = 39.3,
    .callNanoseconds = 73.4,
    .blockNanoseconds = 2.77,
    .avx2Slowdown = 1.25,
    .coreCacheBytes = 1.48e+06,
    .byteNanoseconds = 0.0794,
    .missNanoseconds = 1.89,
    .teamByteNanoseconds = 0.0068,
};
// clang-format on

} // namespace memcuda::cost

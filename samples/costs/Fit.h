// Finds the coefficients with which the model best predicts the fitting trials.
#pragma once

#include "runtime/cost/SiteCosts.h"
#include "samples/costs/Measurements.h"

namespace costs {

/// It ignores the held-out trials.
memcuda::cost::Coefficients fit(const Measurements &measurements);
/// As the text of runtime/cost/Fitted.cpp.
void print(const memcuda::cost::Coefficients &coefficients, std::ostream &out);

/// For both devices. The CPU's instructions are the row's, or else the best that were measured.
memcuda::cost::Prediction
predict(const Measurement &row, const Measurements &measurements,
        const memcuda::cost::Coefficients &coefficients = memcuda::cost::fitted);
/// As a scheduler would reckon it.
double secondsOn(Device device, const memcuda::cost::Times &times, const Measurement &row,
                 int cores);

} // namespace costs

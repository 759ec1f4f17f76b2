// mcjobs predict
#pragma once

#include "tools/mcjobs/model/job.h"
#include "tools/mcjobs/predict/predictor.h"
#include "tools/mcjobs/text/output.h"

namespace nagi::jobs {

Result predict(Jobs& jobs, const PredictorSettings& settings, bool per_job);

} // namespace nagi::jobs

#pragma once

// Highway compiles the file that names itself in HWY_TARGET_INCLUDE once for each of these. Others
// would add much to the build's time and little to speed.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2))

// CUDA's half-precision types and their conversions, for the host reference.
#pragma once

#include "warpdiff/half.h"

using __half = warpdiff::Half<10>;
using __half2 = warpdiff::Half2<10>;
using half = __half;
using half2 = __half2;

WARPDIFF_HALF_CONVERSIONS(__half, __half2, half)

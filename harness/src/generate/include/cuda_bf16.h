// CUDA's bfloat16 types and their conversions, for the host reference.
#pragma once

#include "warpdiff/half.h"

using __nv_bfloat16 = warpdiff::Half<7>;
using __nv_bfloat162 = warpdiff::Half2<7>;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

WARPDIFF_HALF_CONVERSIONS(__nv_bfloat16, __nv_bfloat162, bfloat16)

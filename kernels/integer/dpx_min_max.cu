// Each DPX intrinsic is several PTX instructions, which ptxas fuses into one from sm_90 on.
#include "rows.cuh"

__global__ void dpx_min_max(const int* xs, const int* ys, const int* zs, int* out) {
  const unsigned i = thread_index();
  const int &x = xs[i], &y = ys[i], &z = zs[i];
  Rows<int> row(out);
  bool p, q;

  row(__vimax3_s32(x, y, z));
  row(__vimax3_u32(x, y, z));
  row(__vimax3_s16x2(x, y, z));
  row(__vimax3_u16x2(x, y, z));
  row(__vimax3_s32_relu(x, y, z));
  row(__vimax3_s16x2_relu(x, y, z));
  row(__vimax_s32_relu(x, y));
  row(__vimax_s16x2_relu(x, y));
  row(__viaddmax_s32(x >> 1, y >> 1, z));
  row(__viaddmax_s32_relu(x >> 1, y >> 1, z));
  row(__viaddmax_u32(x, y, z));
  row(__viaddmax_s16x2(x, y, z));
  row(__viaddmax_u16x2(x, y, z));
  row(__viaddmax_s16x2_relu(x, y, z));
  row(__vibmax_s32(x, y, &p)), row(p);
  row(__vibmax_u32(x, y, &p)), row(p);
  row(__vibmax_s16x2(x, y, &p, &q)), row(2 * p + q);
  row(__vibmax_u16x2(x, y, &p, &q)), row(2 * p + q);

  row(__vimin3_s32(x, y, z));
  row(__vimin3_u32(x, y, z));
  row(__vimin3_s16x2(x, y, z));
  row(__vimin3_u16x2(x, y, z));
  row(__vimin3_s32_relu(x, y, z));
  row(__vimin3_s16x2_relu(x, y, z));
  row(__vimin_s32_relu(x, y));
  row(__vimin_s16x2_relu(x, y));
  row(__viaddmin_s32(x >> 1, y >> 1, z));
  row(__viaddmin_s32_relu(x >> 1, y >> 1, z));
  row(__viaddmin_u32(x, y, z));
  row(__viaddmin_s16x2(x, y, z));
  row(__viaddmin_u16x2(x, y, z));
  row(__viaddmin_s16x2_relu(x, y, z));
  row(__vibmin_s32(x, y, &p)), row(p);
  row(__vibmin_u32(x, y, &p)), row(p);
  row(__vibmin_s16x2(x, y, &p, &q)), row(2 * p + q);
  row(__vibmin_u16x2(x, y, &p, &q)), row(2 * p + q);
}

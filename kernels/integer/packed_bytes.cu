// Most byte-wise intrinsics are emulated with masks, so a carry or a sign can leak into the next
// lane.
#include "rows.cuh"

__global__ void packed_bytes(const unsigned* xs, const unsigned* ys, unsigned* out) {
  const unsigned i = thread_index();
  const unsigned &x = xs[i], &y = ys[i];
  Rows<unsigned> row(out);
  row(__vadd4(x, y));
  row(__vsub4(x, y));
  row(__vaddss4(x, y));
  row(__vaddus4(x, y));
  row(__vsubss4(x, y));
  row(__vsubus4(x, y));
  row(__vneg4(x));
  row(__vnegss4(x));
  row(__vabs4(x));
  row(__vabsss4(x));
  row(__vabsdiffs4(x, y));
  row(__vabsdiffu4(x, y));
  row(__vsads4(x, y));
  row(__vsadu4(x, y));
  row(__vavgs4(x, y));
  row(__vavgu4(x, y));
  row(__vhaddu4(x, y));
  row(__vmins4(x, y));
  row(__vminu4(x, y));
  row(__vmaxs4(x, y));
  row(__vmaxu4(x, y));
  row(__vcmpeq4(x, y) ^ __vseteq4(y, x));
  row(__vcmpne4(x, y) ^ __vsetne4(y, x));
  row(__vcmplts4(x, y) ^ __vsetlts4(y, x));
  row(__vcmpltu4(x, y) ^ __vsetltu4(y, x));
  row(__vcmples4(x, y) ^ __vsetles4(y, x));
  row(__vcmpleu4(x, y) ^ __vsetleu4(y, x));
  row(__vcmpgts4(x, y) ^ __vsetgts4(y, x));
  row(__vcmpgtu4(x, y) ^ __vsetgtu4(y, x));
  row(__vcmpges4(x, y) ^ __vsetges4(y, x));
  row(__vcmpgeu4(x, y) ^ __vsetgeu4(y, x));
  row(__dp4a(x, y, i));
  row(__dp2a_lo(x, y, i));
  row(__dp2a_hi(x, y, i));
  row(__dp4a(int(x), int(y), int(i)));
  row(__dp2a_lo(int(x), int(y), int(i)));
  row(__dp2a_hi(int(x), int(y), int(i)));
}

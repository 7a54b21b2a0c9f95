// Some halfword intrinsics are instructions from sm_90 on, and the rest are emulated. Either way, a
// carry or a sign can leak into the other half.
#include "rows.cuh"

__global__ void packed_halves(const unsigned short* xs, const unsigned short* ys, unsigned* out) {
  const unsigned i = thread_index();
  const unsigned& x = reinterpret_cast<const unsigned*>(xs)[i];
  const unsigned& y = reinterpret_cast<const unsigned*>(ys)[i];
  Rows<unsigned> row(out);
  row(__vadd2(x, y));
  row(__vsub2(x, y));
  row(__vaddss2(x, y));
  row(__vaddus2(x, y));
  row(__vsubss2(x, y));
  row(__vsubus2(x, y));
  row(__vneg2(x));
  row(__vnegss2(x));
  row(__vabs2(x));
  row(__vabsss2(x));
  row(__vabsdiffs2(x, y));
  row(__vabsdiffu2(x, y));
  row(__vsads2(x, y));
  row(__vsadu2(x, y));
  row(__vavgs2(x, y));
  row(__vavgu2(x, y));
  row(__vhaddu2(x, y));
  row(__vmins2(x, y));
  row(__vminu2(x, y));
  row(__vmaxs2(x, y));
  row(__vmaxu2(x, y));
  row(__vcmpeq2(x, y) ^ __vseteq2(y, x));
  row(__vcmpne2(x, y) ^ __vsetne2(y, x));
  row(__vcmplts2(x, y) ^ __vsetlts2(y, x));
  row(__vcmpltu2(x, y) ^ __vsetltu2(y, x));
  row(__vcmples2(x, y) ^ __vsetles2(y, x));
  row(__vcmpleu2(x, y) ^ __vsetleu2(y, x));
  row(__vcmpgts2(x, y) ^ __vsetgts2(y, x));
  row(__vcmpgtu2(x, y) ^ __vsetgtu2(y, x));
  row(__vcmpges2(x, y) ^ __vsetges2(y, x));
  row(__vcmpgeu2(x, y) ^ __vsetgeu2(y, x));
}

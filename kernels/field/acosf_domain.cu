// The report blamed -use_fast_math for NaNs that every flag set must give.
struct Job {
  const float* cosines;
  float* angles;
  int count;
};

__global__ void arc_cosines(Job job) {
  for (int i = threadIdx.x; i < job.count; i += blockDim.x) job.angles[i] = acosf(job.cosines[i]);
}

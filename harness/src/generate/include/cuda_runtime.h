// Stands in for CUDA's header on the CPU.
#include <warpdiff/host.h>

NVCC ?= nvcc
NVCCFLAGS = -O2 -arch=sm_90
OBJECTS = main.o field.o particles.o refine.o

sim: $(OBJECTS)
	$(NVCC) $(NVCCFLAGS) $^ -o $@

%.o: %.cu sim.h
	$(NVCC) $(NVCCFLAGS) -c $< -o $@

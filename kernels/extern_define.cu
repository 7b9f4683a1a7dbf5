// make-ptx: %.ptx nvcc -lineinfo -rdc=true
// make-ptx: %_no_rdc.ptx nvcc -lineinfo
__constant__ float scale;

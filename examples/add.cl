// anycl run examples/add.cl --arg zeros:100000
__kernel void add(__global float *sum) {
  const size_t i = get_global_id(0);
  const float s = sin((float)i), c = cos((float)i);
  sum[i] = s * s + c * c;
}

{# The instructions of the coop family. Each defines the types of a lane's fragments, how they are
   read from the tiles at row or column e and depth p, and MMA(c, a, b).

   Intel's and AMD's instructions leave a column of the result in each lane. So they are given B first,
   and compute the transpose, which leaves each lane 8 neighbours in a row of C. #}
{% set name = unit.instruction %}
#define READ(type, x, e, p) (*(__local const type *)(x##_tile + x##_slot(e, p)))
#define READ16(x, e, p) (uint8)(READ(uint4, x, e, p), READ(uint4, x, e, (p) + 8))
{% if name == "mma.k8" %}
typedef uint2 a_fragment;
typedef uint b_fragment;
typedef float4 c_fragment;
#define LANE_ROW (lane / 4)
#define LANE_COL (lane % 4 * 2)
#define A_FRAGMENT(e, p) (uint2)(READ(uint, a, (e) + LANE_ROW, (p) + LANE_COL), READ(uint, a, (e) + LANE_ROW + 8, (p) + LANE_COL))
#define B_FRAGMENT(e, p) READ(uint, b, (e) + LANE_ROW, (p) + LANE_COL)
{% else %}
typedef {{ "uint4" if name == "wmma.gfx12" else "uint8" }} a_fragment;
typedef {{ "uint4" if name in ["wmma.gfx12", "dpas.16"] else "uint8" }} b_fragment;
typedef float8 c_fragment;
#define LANE_ROW (lane % 16)
#define LANE_COL (lane / 16 * 8)
{% if name == "wmma.gfx12" %}
// Any order of K will do, if A and B share it.
#define A_FRAGMENT(e, p) READ(uint4, a, (e) + LANE_ROW, (p) + LANE_COL)
#define B_FRAGMENT(e, p) READ(uint4, b, (e) + LANE_ROW, (p) + LANE_COL)
{% else %}
#define A_FRAGMENT(e, p) READ16(a, (e) + LANE_ROW, p)
{% if name == "wmma.gfx11" %}
// The halves of a wavefront get the even and the odd lines of the result, so B's are dealt out to suit.
#define B_FRAGMENT(e, p) READ16(b, (e) + lane % 2 * 8 + lane % 16 / 2, p)
{% elif name == "dpas.8" %}
#define B_FRAGMENT(e, p) (uint8)(READ(uint4, b, e, (p) + 2 * lane), READ(uint4, b, (e) + 4, (p) + 2 * lane))
{% else %}
#define B_FRAGMENT(e, p) READ(uint4, b, e, (p) + lane)
{% endif %}
{% endif %}
{% endif %}

{% if p.emulate %}
{# Where each maker's specification puts element i of a lane: the row and depth in the first operand,
   the column and depth in the second, and the row and column in the result. #}
{% set first, second, result = {
  "dpas.8": (["i / 2", "2 * lane + i % 2"], ["lane", "i"], ["i", "lane"]),
  "dpas.16": (["i", "lane"], ["lane", "i"], ["i", "lane"]),
  "wmma.gfx11": (["lane % 16", "i"], ["lane % 16", "i"], ["2 * i + lane / 16", "lane % 16"]),
  "wmma.gfx12": (["lane % 16", "i / 4 * 8 + lane / 16 * 4 + i % 4"], ["lane % 16", "i / 4 * 8 + lane / 16 * 4 + i % 4"], ["lane / 16 * 8 + i", "lane % 16"]),
  "mma.k8": (["i / 2 * 8 + lane / 4", "lane % 4 * 2 + i % 2"], ["lane / 4", "lane % 4 * 2 + i"], ["i / 2 * 8 + lane / 4", "lane % 4 * 2 + i % 2"]),
}[name] %}
{% set x, y = ("a", "b") if name == "mma.k8" else ("b", "a") %}
// The instruction in plain OpenCL C, for tests. The lanes of a sub-group meet in `exchange`.
#define WIDEN(at) {{ "vload_half(at, (__local const half *)exchange)" if input == "f16" else "as_float((uint)exchange[at] << 16)" }}
c_fragment emulate({{ x }}_fragment first, {{ y }}_fragment second, c_fragment sums, __local ushort *exchange, int lane) {
  union { {{ x }}_fragment all; ushort each[sizeof first / 2]; } x;
  union { {{ y }}_fragment all; ushort each[sizeof second / 2]; } y;
  union { c_fragment all; float each[sizeof sums / 4]; } c;
  x.all = first, y.all = second, c.all = sums;
{% if name == "wmma.gfx11" %}
  // Each half of a wavefront has a copy of both operands.
  exchange += lane / 16 * 512;
{% endif %}
  for (int i = 0; i < sizeof first / 2; ++i) exchange[16 * ({{ first[0] }}) + {{ first[1] }}] = x.each[i];
  for (int i = 0; i < sizeof second / 2; ++i) exchange[256 + 16 * ({{ second[0] }}) + {{ second[1] }}] = y.each[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < sizeof sums / 4; ++i)
    for (int p = 0; p < {{ unit.shape[2] }}; ++p) c.each[i] += WIDEN(16 * ({{ result[0] }}) + p) * WIDEN(256 + 16 * ({{ result[1] }}) + p);
  barrier(CLK_LOCAL_MEM_FENCE);
  return c.all;
}
#define MMA(c, a, b) c = emulate({{ x }}, {{ y }}, c, exchange + SUB_GROUP * 1024, lane);
{% elif name == "mma.k8" %}
inline float4 mma(float4 c, uint2 a, uint b) {
  float c0 = c.s0, c1 = c.s1, c2 = c.s2, c3 = c.s3;
  __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {{ operands(0, 4) }}, {{ operands(4, 2) }}, {{ operands(6, 1) }}, {{ operands(0, 4) }};"
               : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3) : "r"(a.s0), "r"(a.s1), "r"(b));
  return (float4)(c0, c1, c2, c3);
}
#define MMA(c, a, b) c = mma(c, a, b);
{% elif unit.pack %}
{% set type = "int8" if unit.lanes == 8 else "short8" %}
{% set function = "intel_sub_group_" ~ input ~ "_" ~ input ~ "_matrix_mad_k16" %}
// Older drivers have the function, but do not declare it.
float8 __attribute__((overloadable)) {{ function }}({{ type }} a, int8 b, float8 sums);
#define MMA(c, a, b) c = {{ function }}(as_{{ type }}(b), as_int8(a), c);
{% else %}
{% set type = ("half" if input == "f16" else "short") ~ (16 if name == "wmma.gfx11" else 8) %}
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define MMA(c, a, b) c = __builtin_amdgcn_wmma_f32_16x16x16_{{ input }}_w32{{ "_gfx12" if name == "wmma.gfx12" else "" }}(as_{{ type }}(b), as_{{ type }}(a), c);
{% endif %}

{% if unit.pack and not p.emulate %}
#define SUB_GROUP_SIZE __attribute__((intel_reqd_sub_group_size({{ unit.lanes }})))
#define SUB_GROUP ((int)get_sub_group_id())
#define LANE ((int)get_sub_group_local_id())
{% else %}
#define SUB_GROUP_SIZE
#define SUB_GROUP ((int)get_local_id(0) / {{ unit.lanes }})
#define LANE ((int)get_local_id(0) % {{ unit.lanes }})
{% endif %}

{% include "gemm.cl" %}
{% from "finish.cl" import activate, apply %}
{% from "curves.cl" import watch %}

{% include "hopper.cl" %}
{% set count = p.n // 2 %}
{% set warps = p.m // 16 %}
{% set type = "tf32" if bytes == 4 else input %}
{% set split = parts == 2 %}
{% set sums = "s" if split else "d" %}
{% set scale = "1.0f" if form.fused else "factor" %}
{# Whether a residual comes through the pipeline, 64 columns to a stage, after the last tiles of a job. #}
{% set piped = form.fused and bytes == 2 and out_bytes == 2 %}
{% set sides = [("a", form.a, p.m, "m"), ("b", form.b, p.n, "n")] %}

#define DEPTH {{ 128 // bytes }}
#define STAGES {{ p.stages }}
// A stage holds the tiles of A and then of B; for split TF32, a high and a low one of each.
#define A_SIZE {{ p.m * 128 }}
#define B_SIZE {{ p.n * 128 }}
#define STAGE ({{ parts }} * (A_SIZE + B_SIZE))
#define OUTLET 2048
#define OUTLETS {{ outlets }}
#define FULL(stage) (barriers + 8 * (stage))
#define EMPTY(stage) (barriers + 8 * (STAGES + (stage)))
#define ADVANCE() if (++stage == STAGES) { stage = 0; phase ^= 1; }
#define FOR_EACH_JOB() for (uint index = GROUP_ID; index < jobs; index += all_groups)
#define THIS_JOB() LOCATE(index, {{ p.m }}, {{ p.n }}, {{ p.band }})

// Describes step q of a swizzled tile: groups of 8 lines lie 1024 bytes apart, and in a tile that
// is contiguous along M or N, pieces of 64 columns lie 8192 apart.
{% for x, access, extent, size in sides %}
{% set step, leading = (32, 16) if access.major == "depth" else (2048, 8192) %}
#define {{ x }}_tile(at, q) (0x4000004000000000ul | (ulong)((((at) & 0x3ffff) >> 4) + (q) * {{ step // 16 }} + ({{ leading // 16 }} << 16)))
{% endfor %}

#define SUMS {% for i in range(count) %}"+f"(d{{ i }}){{ "" if loop.last else ", " }}{% endfor %}

#define MMA(x, y, add) \
  asm volatile("{\n\t.reg .pred p;\n\tsetp.ne.b32 p, %{{ count + 2 }}, 0;\n\t" \
               SM90A "wgmma.mma_async.sync.aligned.m64n{{ p.n }}k{{ 32 // bytes }}.f32.{{ type }}.{{ type }} " \
               "{{ operands(0, count) }}, %{{ count }}, %{{ count + 1 }}, p, 1, 1{% if bytes == 2 %}, {{ (form.a.major == "edge") | int }}, {{ (form.b.major == "edge") | int }}{% endif %};\n\t}" \
               : SUMS : "l"(x), "l"(y), "r"((int)(add)) : "memory");
#define MMA_FENCE() asm volatile(SM90A "wgmma.fence.sync.aligned;" ::: "memory")
#define MMA_COMMIT() asm volatile(SM90A "wgmma.commit_group.sync.aligned;" ::: "memory")
#define MMA_AWAIT_ALL() asm volatile(SM90A "wgmma.wait_group.sync.aligned 0;" : SUMS :: "memory")

// Tells the producer that this warp has read a stage.
void release(uint empty, uint lane) {
  if (lane == 0) asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(empty) : "memory");
}

// An outlet is 16 rows of eight 16-byte cells, swizzled as TMA expects.
#define CELL(outlet, row, cell) ((outlet) + (row) * 128 + (((cell) ^ (row) % 8) << 4))
#define LAY(outlet, row, col, x, y) \
  asm volatile("st.shared.v2.f32 [%0], {{ operands(1, 2) }};" :: "r"(CELL(outlet, row, (col) / 4) + (col) % 4 * 4), "f"(x), "f"(y) : "memory")
// Lays 32 columns of sums in an outlet, as f32.
#define LAY_SUMS(outlet, scale, {% for i in range(16) %}v{{ i }}{{ ")" if loop.last else ", " }}{% endfor %} \
{% for i in range(8) %}
  LAY(outlet, lane / 4 + {{ i % 2 * 8 }}, lane % 4 * 2 + {{ i // 2 * 8 }}, scale * v{{ 2 * i }}, scale * v{{ 2 * i + 1 }}); \
{% endfor %}

{% if out_bytes == 2 %}
uint pair(float low, float high) {
  uint bits;
  asm("cvt.rn.{{ output }}x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}

{% endif %}
{% if piped %}
float2 unpair(uint bits) {
  return {{ "vload_half2(0, (__private const half *)&bits)" if output == "f16" else "as_float2((uint2)(bits << 16, bits & 0xffff0000u))" }};
}

#define ADD_RESIDUAL() { \
  barrier_wait(FULL(stage), phase); \
  uint r0, r1, r2, r3; \
{% for j in range(4) %}
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{ operands(0, 4) }}, [%4];" : "=r"(r0), "=r"(r1), "=r"(r2), "=r"(r3) \
               : "r"(CELL(tiles + stage * STAGE + warp * OUTLET, lane % 16, lane / 16 + {{ 2 * j }})) : "memory"); \
 {% for r in range(4) %} v{{ r % 2 }}_{{ 2 * j + r // 2 }} += unpair(r{{ r }});{% endfor %} \
{% endfor %}
  FENCE_ASYNC(); /* The reads above must come before TMA's next write. */ \
  SYNC_WARP(); \
  release(EMPTY(stage), lane); \
  ADVANCE() \
}

{% endif %}
{% if not form.fused %}
// Updates one column of C from an outlet of f32, for any alignment and any beta.
void drain(uint outlet, uint lane, __global out_t *to, index_t ldc, int rows, float alpha, float beta) {
  float sums[16];
#pragma unroll
  for (uint row = 0; row < 16; ++row) {
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(sums[row]) : "r"(CELL(outlet, row, lane / 4) + lane % 4 * 4) : "memory");
    sums[row] *= alpha;
  }
  if (beta != 0) {
#pragma unroll
    for (int row = 0; row < 16; ++row)
      if (row < rows) sums[row] += beta * out_load1(to + row * ldc);
  }
#pragma unroll
  for (int row = 0; row < 16; ++row)
    if (row < rows) out_store1(sums[row], to + row * ldc);
}

{% endif %}
// Work-groups stay for job after job. Each of the first {{ warps }} warps sums 16 rows, and the rest load.
__kernel __attribute__((reqd_work_group_size({{ 32 * warps + loaders }}, 1, 1)))
void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS, __global uchar *work, const index_t work_at) {
  __local uint4 memory[{{ local_bytes // 16 }}];
  const uint tiles = ((uint)(ulong)memory + 1023) & ~1023u;
  const uint outlets = tiles + STAGES * STAGE;
  const uint drafts = outlets + {{ warps }} * OUTLETS * OUTLET, barriers = drafts + 4 * 128;
  const ulong maps = (ulong)(work + work_at) + get_group_id(0) * 4 * 128;
  const uint lane = get_local_id(0) % 32;
  const uint jobs = JOBS({{ p.m }}, {{ p.n }});
  const bool boxed = C_ALIGNED({{ 16 // out_bytes }}) && n % {{ 16 // out_bytes }} == 0{{ " && EPILOGUE_ALIGNED(8) && beta == 0" if piped else (" && EPILOGUE_ALIGNED(2)" if form.fused else "") }};
{% if piped %}
  const bool has_residual = boxed && (terms & (RESIDUAL | LATE_RESIDUAL));
{% endif %}
  // The shuffle shows the compiler that a warp's lanes agree.
  uint warp;
  asm volatile("shfl.sync.idx.b32 %0, %1, 0, 31, 0xffffffff;" : "=r"(warp) : "r"((uint)get_local_id(0) / 32));

  // Each of the first warps makes a tensor map, while one more sets up the barriers.
  if (warp < 3{{ " + has_residual" if piped else "" }}) {
    const uint draft = drafts + warp * 128;
    asm volatile("st.shared.u32 [%0], 0;" :: "r"(draft + lane * 4) : "memory");
    SYNC_WARP();
    if (lane == 0) {
{% for x, access, extent, size in sides if x == "b" or not form.patches %}
{% set depth = "CEIL_DIV(k, DEPTH) * 2 * DEPTH" if split else "k" %}
      if (warp == {{ (x == "b") | int }})
        map_draft{{ bytes }}(draft, (ulong)({{ x }} + {{ x }}_at), {{ depth ~ ", " ~ size if access.major == "depth" else size ~ ", k" }}, {{ x }}_step ? batch : 1,
                   ld{{ x }} * {{ bytes }}, {{ x }}_step * {{ bytes }}, {{ extent if access.major == "depth" else 64 }});
{% endfor %}
      if (warp == 2 && boxed)
        map_draft{{ out_bytes }}(draft, (ulong)(c + c_at), n, m, batch * slices, ldc * {{ out_bytes }}, c_step * {{ out_bytes }}, 16);
{% if piped %}
      if (warp == 3)
        map_draft2(draft, (ulong)(residual + residual_at), n, m, residual_step ? batch : 1, residual_down * 2, residual_step * 2, {{ p.m }});
{% endif %}
    }
    SYNC_WARP();
    map_publish(maps + warp * 128, draft);
  } else if (warp == 4 && lane == 0) {
    for (int stage = 0; stage < STAGES; ++stage) {
      barrier_init(FULL(stage), {{ 1 + loaders if form.patches else 1 }});
      barrier_init(EMPTY(stage), {{ warps }});
    }
    FENCE_ASYNC();
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  uint stage = 0, phase = 0;
  if (warp >= {{ warps }}) {
    const uint loader = get_local_id(0) - {{ 32 * warps }};
    if ({{ "true" if form.patches else "loader == 0" }}) {
{% if form.patches %}
      // TMA loads B. All the loaders copy A, each one cell of every 16th row, and arrive once those have landed.
#define COPIED() asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" :: "r"(FULL(stage)) : "memory")
      if (loader == 0) map_acquire(maps + 128);
{% else %}
      map_acquire(maps);
      map_acquire(maps + 128);
{% endif %}
{% if piped %}
      if (loader == 0 && has_residual) map_acquire(maps + 384);
{% endif %}
#define EXPECT(bytes) asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(FULL(stage)), "r"(bytes) : "memory")
      FOR_EACH_JOB() {
        const job_t job = THIS_JOB();
        const int a_edge = job.row, b_edge = job.col;
        const int a_item = a_step ? job.item : 0, b_item = b_step ? job.item : 0;
{% for e in range(0, p.m, 16) if form.patches %}
        const spot_t corner{{ e }} = CORNER(job.row + loader / 8 + {{ e }});
{% endfor %}
#pragma unroll 1
        for (int p = job.first; p < job.first + job.depth; p += DEPTH) {
          barrier_wait(EMPTY(stage), phase ^ 1);
          const uint a_to = tiles + stage * STAGE, b_to = a_to + {{ parts }} * A_SIZE;
          if (loader == 0) {
            EXPECT({{ "B_SIZE" if form.patches else "STAGE" }});
{% for x, access, extent, size in sides if x == "b" or not form.patches %}
{% set map = "maps + 128" if x == "b" else "maps" %}
{% for half in range(parts) if access.major == "depth" %}
            box_load({{ x }}_to + {{ half * extent * 128 }}, {{ map }}, {{ parts }} * p + {{ half }} * DEPTH, {{ x }}_edge, {{ x }}_item, FULL(stage));
{% endfor %}
{% for e in range(0, extent, 64) if access.major == "edge" %}
            box_load({{ x }}_to + {{ e * 128 }}, {{ map }}, {{ x }}_edge + {{ e }}, p, {{ x }}_item, FULL(stage));
{% endfor %}
{% endfor %}
          }
{% if form.patches %}
          const spot_t here = TAP(p - job.first + loader % 8 * 8);
{% for e in range(0, p.m, 16) %}
          asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" :: "r"(CELL(a_to, loader / 8, loader % 8) + {{ e * 128 }}),
                       "l"((ulong)(IMAGES(job) + (corner{{ e }}.at + here.at))), "r"(INSIDE(corner{{ e }}, here) ? 16 : 0) : "memory");
{% endfor %}
          COPIED();
{% endif %}
          ADVANCE()
        }
{% if piped %}
#pragma unroll 1
        for (int col = 0; has_residual && col < {{ p.n }}; col += 64) {
          barrier_wait(EMPTY(stage), phase ^ 1);
          if (loader == 0) {
            EXPECT(A_SIZE);
            box_load(tiles + stage * STAGE, maps + 384, job.col + col, job.row, residual_step ? job.item : 0, FULL(stage));
          }
{% if form.patches %}
          COPIED();
{% endif %}
          ADVANCE()
        }
{% endif %}
      }
{% if form.patches %}
      asm volatile("cp.async.wait_all;" ::: "memory");
{% endif %}
    }
  } else {
    const uint outlet = outlets + warp * OUTLETS * OUTLET;
    if (lane == 0 && boxed) map_acquire(maps + 256);
    SYNC_WARP();
    float {% for i in range(count) %}d{{ i }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

    FOR_EACH_JOB() {
      const job_t job = THIS_JOB();
{% if piped %}
      __global const out_t *biases = col_bias + (col_bias_at + job.item * col_bias_step);
      if (boxed && (terms & COL_BIAS) && lane < {{ p.n // 64 }})
        asm volatile("prefetch.global.L1 [%0];" :: "l"((ulong)(biases + min(job.col + (int)lane * 64, n - 1))));
{% endif %}
{% if split %}
      float {% for i in range(count) %}s{{ i }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% else %}
      uint previous = 0;
{% endif %}
#pragma unroll 1
      for (int p = 0; p < job.depth; p += DEPTH) {
        const uint x = tiles + stage * STAGE + warp / 4 * 8192, y = tiles + stage * STAGE + {{ parts }} * A_SIZE;
        barrier_wait(FULL(stage), phase);
{% if form.patches %}
        FENCE_ASYNC();
{% endif %}
        MMA_FENCE();
{% if split %}
        // The matrix unit truncates its sums. So it sums one stage only, small terms first, and
        // the total is kept outside it.
{% for q in range(4) %}
        MMA(a_tile(x + A_SIZE, {{ q }}), b_tile(y, {{ q }}), {{ (q > 0) | int }})
        MMA(a_tile(x, {{ q }}), b_tile(y + B_SIZE, {{ q }}), 1)
{% endfor %}
{% endif %}
{% for q in range(4) %}
        MMA(a_tile(x, {{ q }}), b_tile(y, {{ q }}), {{ "1" if split or q > 0 else "p" }})
{% endfor %}
        MMA_COMMIT();
{% if split %}
        MMA_AWAIT_ALL();
        release(EMPTY(stage), lane);
       {% for i in range(count) %} s{{ i }} += d{{ i }};{% endfor %}

{% else %}
        asm volatile(SM90A "wgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (p > 0) release(EMPTY(previous), lane);
        previous = stage;
{% endif %}
        ADVANCE()
      }
{% if not split %}
      MMA_AWAIT_ALL();
      release(EMPTY(previous), lane);
{% endif %}

      const int row = job.row + warp * 16;
{% if form.fused %}
      if (boxed) {
{% else %}
      if (boxed && (beta == 0 || job.col + {{ p.n }} <= n)) {
        float factor = alpha;
        if (beta != 0) {
          // Rows past the edge repeat the last, and are never stored.
{% for i in range(2) %}
          __global const out_t *from{{ i }} = C_ORIGIN(job) + min(row + (int)lane / 4 + {{ 8 * i }}, m - 1) * ldc + job.col + lane % 4 * 2;
{% endfor %}
          float2 old;
{% for i in range(0, count, 2) %}
          old = out_loada2(from{{ i // 2 % 2 }} + {{ i // 4 * 8 }});{% for e in range(2) %} {{ sums }}{{ i + e }} = alpha * {{ sums }}{{ i + e }} + beta * old.s{{ e }};{% endfor %}

{% endfor %}
          factor = 1;
        }
{% endif %}
        // TMA stores each outlet while the next job runs.
{% set width = 128 // out_bytes %}
{% for chunk in range(p.n // width) %}
{% set at = "outlet + " ~ chunk % outlets ~ " * OUTLET" %}
{% if form.fused %}
{% set first = chunk * width // 2 %}
        {
{% for i in range(width // 4) %}
          sum2 v{{ i % 2 }}_{{ i // 2 }} = (sum2)({{ sums }}{{ first + 2 * i }}, {{ sums }}{{ first + 2 * i + 1 }});
{% endfor %}
{% if piped %}
{% for j in range(8) %}
          const sum2 bias{{ j }} = terms & COL_BIAS ? out_loada2(biases + min(job.col + (int)lane % 4 * 2 + {{ chunk * 64 + 8 * j }}, n - 2)) : (sum2)(0);
{% endfor %}
{% for j in range(8) %}
         {% for i in range(2) %} v{{ i }}_{{ j }} = alpha * v{{ i }}_{{ j }} + bias{{ j }};{% endfor %}

{% endfor %}
          if (terms & ROW_BIAS) {
{% for i in range(2) %}
            const sum1 row_term{{ i }} = out_load1(row_bias + (row_bias_at + job.item * row_bias_step + min(row + (int)lane / 4 + {{ 8 * i }}, m - 1) * row_bias_down));
           {% for j in range(8) %} v{{ i }}_{{ j }} += row_term{{ i }};{% endfor %}

{% endfor %}
          }
          if (terms & RESIDUAL) ADD_RESIDUAL()
{{ activate(grid("v", range(2), range(8)), 2) -}}
{% if curve %}
          if (terms & LATE_RESIDUAL) ADD_RESIDUAL()
{% endif %}
{% if output == "f16" %}
{{ watch(grid("v", range(2), range(8)), 2) -}}
{% endif %}
{% else %}
{{ apply(["job.item", "row + (int)lane / 4", "job.col + (int)lane % 4 * 2 + " ~ chunk * width], [0, 8], range(0, width, 8), 2, 2, "a", false) -}}
{% endif %}
{% for i in range(width // 2) %}
          {{ sums }}{{ first + i }} = v{{ i // 2 % 2 }}_{{ i // 4 }}.s{{ i % 2 }};
{% endfor %}
        }
{% endif %}
        if (lane == 0) asm volatile("cp.async.bulk.wait_group.read {{ outlets - 1 }};" ::: "memory");
        SYNC_WARP();
{% if out_bytes == 2 %}
{% for j in range(4) %}
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {{ operands(1, 4) }};"
                     :: "r"(CELL({{ at }}, lane % 16, lane / 16 + {{ 2 * j }})){% for i in range(32 * chunk + 8 * j, 32 * chunk + 8 * j + 8, 2) %}, "r"(pair({{ scale }} * d{{ i }}, {{ scale }} * d{{ i + 1 }})){% endfor %} : "memory");
{% endfor %}
{% else %}
        LAY_SUMS({{ at }}, {{ scale }}{% for i in range(16) %}, {{ sums }}{{ 16 * chunk + i }}{% endfor %})
{% endif %}
        FENCE_ASYNC();
        SYNC_WARP();
        if (lane == 0) box_store(maps + 256, job.col + {{ chunk * width }}, row, job.target, {{ at }});
{% endfor %}
      } else {
        // The job before may still be leaving through the outlet.
        if (lane == 0) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
        SYNC_WARP();
        __global out_t *to = C_ORIGIN(job) + row * ldc + job.col + lane;
#pragma unroll 1
        for (int col = 0; col < min({{ p.n }}, n - job.col); col += 32) {
          switch (col) {
{% for chunk in range(p.n // 32) %}
            case {{ 32 * chunk }}: LAY_SUMS(outlet, 1.0f{% for i in range(16) %}, {{ sums }}{{ 16 * chunk + i }}{% endfor %}) break;
{% endfor %}
          }
          SYNC_WARP();
{% if form.fused %}
{% for i in range(16) %}
          float v{{ i }}_0;
          asm volatile("ld.shared.f32 %0, [%1];" : "=f"(v{{ i }}_0) : "r"(CELL(outlet, {{ i }}, lane / 4) + lane % 4 * 4) : "memory");
{% endfor %}
{{ apply(["job.item", "row", "job.col + col + (int)lane"], range(16), [0], 1, 1, "") -}}
{% else %}
          drain(outlet, lane, to + col, ldc, job.col + col + (int)lane < n ? m - row : 0, alpha, beta);
{% endif %}
          SYNC_WARP();
        }
      }
    }
    if (lane == 0) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
  }
}

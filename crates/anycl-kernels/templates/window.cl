{# An operand as the images that a convolution reads. #}
{% set last, cycle = ("line", "channels") if form.patches else ("end", "taps") %}
{% set names = ["height", "width", "image", last, "stride_y", "stride_x", "start_y", "start_x", "step_y", "step_x",
                "pixels", "pixels_magic", "cols", "cols_magic", cycle, cycle ~ "_magic", "span", "span_magic"] %}
{% if form.patches %}
// A is not stored. Its row is an output pixel of an image, and its depth a channel of a tap.
// Channels are neighbours, pixels are `lda` apart, and lines `w_line`.
{% else %}
// B is not stored. Its column is an output pixel of an image, and its depth a tap of a channel.
// Channels are `ldb` apart, and all that one product reads lies within `w_end` of its origin.
{% endif %}
#define WINDOW_ARGUMENTS {% for name in names %}, const uint w_{{ name }}{% endfor %}

#define WINDOW {% for name in names %}, w_{{ name }}{% endfor %}

#define IMAGES(job) {{ "(a + a_at + job.item * a_step)" if form.patches else "(b + b_at + job.item * b_step)" }}

// Divides a number below 2^31 by an argument, with that argument's scaled reciprocal.
#define QUOTIENT(x, by) ((mul_hi(x, by##_magic) + (x)) >> (32 - clz(by - 1)))

// An element is at the sum of a corner and a tap. The numbers wrap around, so that a place before
// the image is far beyond it.
typedef struct { uint y, x, at, marks; } spot_t;
#define NOWHERE 0x80000000u
// In a short window, each row and each column has a bit. A tap marks its own two, and a corner
// those that fall outside the image, so that one test tells whether an element exists.
#define LINE_MARK(line) (1u << (line))
#define PLACE_MARK(place) (0x40000000u >> (place))

spot_t corner(uint col{{ ", uint lda" if form.patches else "" }} WINDOW_ARGUMENTS) {
  const uint image = QUOTIENT(col, w_pixels), pixel = col - image * w_pixels, line = QUOTIENT(pixel, w_cols);
  spot_t spot;
  spot.y = w_start_y + line * w_stride_y;
  spot.x = w_start_x + (pixel - line * w_cols) * w_stride_x;
  spot.at = image * w_image + {{ "spot.y * w_line + spot.x * lda" if form.patches else "spot.y * w_width + spot.x" }};
  spot.marks = NOWHERE;
  return spot;
}

#define INSIDE(corner, tap) ((corner.y + tap.y < w_height) & (corner.x + tap.x < w_width))
{% if form.patches %}
spot_t tap(uint p, uint limit, uint lda WINDOW_ARGUMENTS) {
  const uint place = QUOTIENT(p, w_channels), line = QUOTIENT(place, w_span);
  spot_t spot;
  spot.y = p < limit ? line * w_step_y : NOWHERE;
  spot.x = (place - line * w_span) * w_step_x;
  spot.at = line * w_step_y * w_line + spot.x * lda + (p - place * w_channels);
  spot.marks = 0;
  return spot;
}

// Rows past the edge repeat the last. Depths past the job's, like the padding, read as 0.
#define CORNER(row) corner(min((int)(row), m - 1), lda WINDOW)
#define TAP(p) tap(job.first + (p), job.first + job.depth, lda WINDOW)
#define PIXEL(load, w, corner, tap) (INSIDE(corner, tap) ? load##w(images + (corner.at + tap.at)) : (sum##w)(0))
{% else %}
spot_t tap(uint p, uint limit, uint ldb WINDOW_ARGUMENTS) {
  const uint channel = QUOTIENT(p, w_taps), place = p - channel * w_taps, line = QUOTIENT(place, w_span);
  spot_t spot;
  spot.y = p < limit ? line * w_step_y : NOWHERE;
  spot.x = (place - line * w_span) * w_step_x;
  spot.at = channel * ldb + line * w_step_y * w_width + spot.x;
  spot.marks = p < limit ? LINE_MARK(line) | PLACE_MARK(place - line * w_span) : NOWHERE;
  return spot;
}

// Columns past the edge repeat the last. Depths past the job's, like the padding, read as 0.
#define CORNER(col) corner(min((int)(col), n - 1) WINDOW)
#define TAP(p) tap(job.first + (p), job.first + job.depth, ldb WINDOW)
#define PIXEL(corner, tap) (INSIDE(corner, tap) ? in_load1(images + (corner.at + tap.at)) : 0)
{% endif %}

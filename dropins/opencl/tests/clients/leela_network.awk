# Prints a Leela Zero network with random weights: 32 channels and one residual block.
function line(count, low, span,    i) {
    for (i = 1; i <= count; i++) printf "%.4f%s", low + span * rand(), (i < count ? " " : "\n")
}

# Weights and biases.
function dense(inputs, outputs) {
    line(inputs * outputs, -2 / sqrt(inputs), 4 / sqrt(inputs))
    line(outputs, 0, 0.2)
}

# The same, and then the means and variances of a batch normalisation.
function convolution(inputs, outputs) {
    dense(inputs, outputs)
    line(outputs, 0, 0.1)
    line(outputs, 1, 0.1)
}

BEGIN {
    srand(1)
    print 1
    convolution(18 * 9, 32)
    convolution(32 * 9, 32)
    convolution(32 * 9, 32)
    # The policy head.
    convolution(32, 2)
    dense(2 * 361, 362)
    # The value head.
    convolution(32, 1)
    dense(361, 256)
    dense(256, 1)
}

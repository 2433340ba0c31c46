// Boost.Compute's algorithms, checked against the standard library's. It prints its platform.
#define CL_TARGET_OPENCL_VERSION 120
#include <algorithm>
#include <iostream>
#include <numeric>
#include <vector>

#include <boost/compute.hpp>

namespace compute = boost::compute;

int main() {
    compute::command_queue &queue = compute::system::default_queue();
    std::cout << queue.get_device().platform().version() << "\n";

    std::vector<int> expected(10007), found(expected.size());
    for (size_t i = 0; i < expected.size(); i++) expected[i] = i * 7919 % 1009;
    compute::vector<int> values(expected.begin(), expected.end(), queue);

    compute::fill(values.begin() + 5, values.begin() + 50, 3, queue);
    std::fill(expected.begin() + 5, expected.begin() + 50, 3);
    compute::transform(values.begin(), values.end(), values.begin(), compute::popcount<int>(),
                       queue);
    for (int &value : expected) value = __builtin_popcount(value);
    compute::sort(values.begin(), values.end(), queue);
    std::sort(expected.begin(), expected.end());
    compute::inclusive_scan(values.begin(), values.end(), values.begin(), queue);
    std::partial_sum(expected.begin(), expected.end(), expected.begin());

    int sum = 0;
    compute::reduce(values.begin(), values.end(), &sum, queue);
    compute::copy(values.begin(), values.end(), found.begin(), queue);
    return found == expected && sum == std::accumulate(expected.begin(), expected.end(), 0) ? 0 : 1;
}

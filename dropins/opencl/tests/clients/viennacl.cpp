// Dense and sparse linear algebra with ViennaCL, checked on the host. It prints its platform.
#define CL_TARGET_OPENCL_VERSION 120
#define VIENNACL_WITH_OPENCL
#include <cmath>
#include <iostream>
#include <map>
#include <vector>

#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/prod.hpp>
#include <viennacl/matrix.hpp>
#include <viennacl/vector.hpp>

// The entries are small integers, so the product is exact.
static bool product_is_right() {
    const int n = 37;
    std::vector<std::vector<float>> a(n, std::vector<float>(n)), c = a;
    for (int i = 0; i < n * n; i++) a[i / n][i % n] = i % 7 - 3;
    viennacl::matrix<float> on_device(n, n);
    viennacl::copy(a, on_device);
    viennacl::matrix<float> product = viennacl::linalg::prod(on_device, trans(on_device));
    viennacl::copy(product, c);
    for (int i = 0; i < n * n; i++) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[i / n][k] * a[i % n][k];
        if (c[i / n][i % n] != sum) return false;
    }
    return true;
}

// Conjugate gradients on a tridiagonal system whose solution is 0, 1, 2 and so on.
static bool solution_is_right() {
    const unsigned n = 200;
    std::vector<std::map<unsigned, double>> rows(n);
    std::vector<double> b(n), x(n);
    for (unsigned i = 0; i < n; i++) {
        rows[i][i] = 4;
        if (i > 0) rows[i][i - 1] = -1;
        if (i + 1 < n) rows[i][i + 1] = -1;
        for (auto entry : rows[i]) b[i] += entry.second * entry.first;
    }
    viennacl::compressed_matrix<double> matrix(n, n);
    viennacl::vector<double> right(n);
    viennacl::copy(rows, matrix);
    viennacl::copy(b, right);
    viennacl::vector<double> solution =
        viennacl::linalg::solve(matrix, right, viennacl::linalg::cg_tag(1e-12));
    viennacl::copy(solution, x);
    for (unsigned i = 0; i < n; i++)
        if (!(std::fabs(x[i] - i) < 1e-8)) return false;
    return true;
}

int main() {
    std::cout << viennacl::ocl::platform().info() << "\n";
    return product_is_right() && solution_is_right() ? 0 : 1;
}

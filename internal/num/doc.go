// Package num holds the arithmetic that more than one stage needs, written once: order statistics and moments,
// equal-frequency bins, eigenvectors, seeded hashing and sampling, and loops over all cores.
//
// It knows nothing of users or segments, does no I/O, and gives the same result on any number of cores.
// Package num/matrix holds rows of float32, and package num/simd holds the vector kernels.
package num

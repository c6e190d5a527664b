// Package cluster finds groups among the rows of a matrix, and measures them.
//
// Every distance is Euclidean, and squared unless its name or comment says otherwise. To work by
// cosine, normalize the rows and leave out those that are all zeros: between unit rows the squared
// distance is 2·(1 − cosine), so both give the same order.
//
// A labelling has one int32 for each row, counting from 0. A negative label is in no cluster.
//
// The work is spread over all cores, and the results are bit for bit the same for any number of them.
package cluster

package feature

// Projection is what a model needs of a vector, as sums over its entries: a squared length, say, and a product with
// each centroid. A row keeps the sums up to date as entries change, so that scoring need not read the vector.
type Projection struct {
	// Vector is the Index of the vector's Column.
	Vector int
	// Width is the number of sums.
	Width int
	// Stamp is the same in every process, and differs whenever Add does.
	Stamp uint64
	// Add adds one entry's share to the sums.
	Add func(sums []float64, key string, value float64)
}

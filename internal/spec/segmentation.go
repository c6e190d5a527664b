package spec

import (
	"fmt"
	"strconv"
	"time"
)

// Segmentation is one way of dividing the users. docs/clustering.md explains each option.
type Segmentation struct {
	Origin `json:"-" yaml:"-"`
	Name   string `json:"name" yaml:"-"`
	// One of the [methods](clustering.md#methods).
	Method string `json:"method" yaml:"method" default:"kmeans"`
	// The numbers, vectors and texts that shape the segments. A name that no feature has may be an earlier segmentation.
	Features []string `json:"features" yaml:"features"`
	// Features that describe the segments in the report but do not shape them.
	Profile []string `json:"profile,omitempty" yaml:"profile"`
	// A text or number feature, or an earlier segmentation. Each of its 32 most common values gets a model, and users
	// with any other have no segment.
	SplitBy string `json:"split_by,omitempty" yaml:"split_by"`

	// The [number of segments](clustering.md#the-number-of-segments), up to 1,000; a range such as `4..8`; or `auto`,
	// which is the default. DBSCAN ignores it.
	K K `json:"k,omitzero" yaml:"k"`
	// The share by which another choice must be better to displace the present one: in squared distance for a cluster, in
	// risk for a class, and in distance for a neighbour. With 0, the best is taken at once. [Scores](settling.md#scores)
	// have a default of their own, and edges and rules take none.
	Margin *float64 `json:"margin,omitempty" yaml:"margin" default:"0.1" range:"0 to under 1"`
	// How long a move must stay right before it is published. See [Calm segments](settling.md) for the default.
	Settle *time.Duration `json:"settle,omitempty" yaml:"settle"`

	// With `iqr`, values are held between Q1 − 1.5·IQR and Q3 + 1.5·IQR. Where Q1 = Q3 the 1st and 99th percentiles are
	// used, unless those are equal too.
	Clip string `json:"clip,omitempty" yaml:"clip" default:"none" oneof:"none iqr"`
	// How numbers are [prepared](clustering.md#preparation).
	Scale string `json:"scale,omitempty" yaml:"scale" default:"auto" oneof:"auto minmax zscore robust quantile bins none"`
	// The number of equal-frequency bins, for `scale: bins` and for quantile scores.
	Bins int `json:"bins,omitempty" yaml:"bins" default:"5" range:"2 to 100"`
	// Leaves out each feature, and each key of a vector, that is non-zero for a smaller share of the users.
	MinUsage float64 `json:"min_usage,omitempty" yaml:"min_usage" range:"0 to under 1"`
	// Clusters the principal components of the correlation matrix. `auto` keeps eigenvalues of at least 1, and `0.9`
	// keeps that share of the variance. The default is `none`.
	PCA PCA `json:"pca,omitempty" yaml:"pca"`

	// [DBSCAN's](clustering.md#dbscan) radius, between prepared rows. With `cosine`, it is 1 − cosine. By default it is
	// chosen from the data.
	Eps float64 `json:"eps,omitempty" yaml:"eps" range:"at least 0"`
	// How many users make a core point for DBSCAN. By default it is chosen from the data.
	MinPoints int `json:"min_points,omitempty" yaml:"min_points" range:"at least 0"`
	// DBSCAN's distance. By default it is `cosine` if all the features are vectors.
	Distance string `json:"distance,omitempty" yaml:"distance" oneof:"euclidean cosine"`

	// The values that cut one feature into bands. A value equal to an edge is in the band above it.
	Edges []float64 `json:"edges,omitempty" yaml:"edges"`
	// Named bands, which are tried in order.
	Rules []*Rule `json:"rules,omitempty" yaml:"rules"`
	// The scored features whose low values score highest, such as recency.
	Reverse []string `json:"reverse,omitempty" yaml:"reverse"`
	// The names of one feature's bands, lowest first.
	Names []string `json:"names,omitempty" yaml:"names"`

	// How many neighbours each key lists, up to 100. The default is 5.
	Neighbours int `json:"neighbours,omitempty" yaml:"neighbours" range:"at least 0"`
	// How many users a pair of keys must share. The default is 5.
	MinShared int `json:"min_shared,omitempty" yaml:"min_shared" range:"at least 0"`
	// The limit on the standard deviation of a pair's differences. By default it is chosen from the data.
	MaxDeviation float64 `json:"max_deviation,omitempty" yaml:"max_deviation" range:"at least 0"`

	Classifier `yaml:",inline"`
}

// Rule is a named band. One with no When takes every user that is left.
type Rule struct {
	Origin `json:"-" yaml:"-"`
	Name   string `json:"name" yaml:"-"`
	// The band's condition. A rule with none takes every user who is left.
	When string `json:"when,omitempty" yaml:"when"`
}

// The values of Segmentation.Method.
const (
	MethodKMeans     = "kmeans"
	MethodSpherical  = "spherical"
	MethodDBSCAN     = "dbscan"
	MethodClassifier = "classifier"
	MethodBands      = "bands"
	MethodAffinity   = "affinity"
)

// The values of Segmentation.Clip.
const (
	ClipNone = "none"
	ClipIQR  = "iqr"
)

// The values of Segmentation.Distance.
const (
	DistanceEuclidean = "euclidean"
	DistanceCosine    = "cosine"
)

// The values of Segmentation.Scale.
const (
	ScaleAuto     = "auto"
	ScaleMinMax   = "minmax"
	ScaleZScore   = "zscore"
	ScaleRobust   = "robust"
	ScaleQuantile = "quantile"
	ScaleBins     = "bins"
	ScaleNone     = "none"
)

// Scales lists the values of Segmentation.Scale.
var Scales = choicesOf[Segmentation]("Scale")

// Limits on a segmentation.
const (
	MaxK     = 1000
	maxBands = 1000
)

const auto = "auto"

// PCA is the share of the variance that the principal components must keep, or one of two special values.
type PCA float64

// NoPCA clusters the features themselves. AutoPCA keeps the components with an eigenvalue of at least 1.
const (
	NoPCA   PCA = 0
	AutoPCA PCA = -1
)

// MarshalText writes the share, auto or none.
func (p PCA) MarshalText() ([]byte, error) {
	switch p {
	case NoPCA:
		return []byte("none"), nil
	case AutoPCA:
		return []byte(auto), nil
	}
	return strconv.AppendFloat(nil, float64(p), 'g', -1, 64), nil
}

// UnmarshalText reads a share, auto (or true) or none (or false).
func (p *PCA) UnmarshalText(text []byte) error {
	share, err := strconv.ParseFloat(string(text), 64)
	switch word := string(text); {
	case word == auto || word == "true":
		*p = AutoPCA
	case word == "none" || word == "false":
		*p = NoPCA
	case err == nil && share > 0 && share <= 1:
		*p = PCA(share)
	default:
		return fmt.Errorf("pca is %q; give auto, none, or the share of the variance to keep, such as 0.9", text)
	}
	return nil
}

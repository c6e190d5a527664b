package spec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Segmentation is one way of dividing the users. docs/clustering.md explains each option.
type Segmentation struct {
	Origin `json:"-" yaml:"-"`
	Name   string `json:"name" yaml:"-"`
	Method string `json:"method" yaml:"method"`
	// Features names features of any kind or, where no feature has the name, earlier segmentations.
	Features []string `json:"features" yaml:"features"`
	// Profile names features that describe the segments but do not shape them.
	Profile []string `json:"profile,omitempty" yaml:"profile"`
	// SplitBy names a text feature. Each of its values gets a model of its own.
	SplitBy string `json:"split_by,omitempty" yaml:"split_by"`

	K K `json:"k,omitzero" yaml:"k"`
	// Margin is how much nearer, squared, another segment must be before a user moves to it.
	Margin *float64 `json:"margin,omitempty" yaml:"margin"`
	// Settle is how long a move must stay right before it is published. Left out, it is derived from the data.
	Settle *time.Duration `json:"settle,omitempty" yaml:"settle"`

	Clip  string `json:"clip,omitempty" yaml:"clip"`
	Scale string `json:"scale,omitempty" yaml:"scale"`
	// Bins is the number of equal-frequency bins, for `scale: bins` and for quantile bands.
	Bins int `json:"bins,omitempty" yaml:"bins"`
	// MinUsage leaves out each feature, and each key of a vector, that is non-zero for a smaller share of the users.
	MinUsage float64 `json:"min_usage,omitempty" yaml:"min_usage"`
	PCA      PCA     `json:"pca,omitempty" yaml:"pca"`

	// Eps and MinPoints are DBSCAN's radius and density. Zero chooses them from the data.
	Eps       float64 `json:"eps,omitempty" yaml:"eps"`
	MinPoints int     `json:"min_points,omitempty" yaml:"min_points"`
	// Distance is DBSCAN's. Left out, it is cosine when every feature is a vector.
	Distance string `json:"distance,omitempty" yaml:"distance"`

	// Edges cut one feature into bands. A value equal to an edge is in the band above it.
	Edges []float64 `json:"edges,omitempty" yaml:"edges"`
	// Rules are bands tried in order; a user is in the first that holds.
	Rules []*Rule `json:"rules,omitempty" yaml:"rules"`
	// Reverse lists the features of quantile bands whose low values score highest, such as recency.
	Reverse []string `json:"reverse,omitempty" yaml:"reverse"`
	// Names are those of one feature's bands, lowest first.
	Names []string `json:"names,omitempty" yaml:"names"`

	// Neighbours is the most that an affinity segment lists. A pair must share MinShared users, and the
	// standard deviation of its signed differences must be under MaxDeviation, if that is given.
	Neighbours   int     `json:"neighbours,omitempty" yaml:"neighbours"`
	MinShared    int     `json:"min_shared,omitempty" yaml:"min_shared"`
	MaxDeviation float64 `json:"max_deviation,omitempty" yaml:"max_deviation"`

	Classifier `yaml:",inline"`
}

// Rule is a named band. One with no When takes every user that is left.
type Rule struct {
	Origin `json:"-" yaml:"-"`
	Name   string `json:"name" yaml:"-"`
	When   string `json:"when,omitempty" yaml:"when"`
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
var Scales = []string{ScaleAuto, ScaleMinMax, ScaleZScore, ScaleRobust, ScaleQuantile, ScaleBins, ScaleNone}

// Limits on a segmentation.
const (
	MaxK     = 1000
	maxBins  = 100
	maxBands = 1000
)

const (
	auto          = "auto"
	defaultMargin = 0.1
	defaultBins   = 5
)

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

// choose fills in an option's default, which is the first of its valid values, and rejects any other value.
func (g *Segmentation) choose(key string, value *string, valid ...string) error {
	if *value == "" {
		*value = valid[0]
	}
	if !slices.Contains(valid, *value) {
		return g.Errorf(key, "unknown %s %q; did you mean %q? Valid: %s", key, *value, Nearest(*value, valid), strings.Join(valid, ", "))
	}
	return nil
}

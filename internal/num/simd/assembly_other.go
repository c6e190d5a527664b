//go:build !amd64 || purego

package simd

func supported() Level { return Plain }

// Without assembly the level is always Plain. These names let dispatch.go compile unchanged.
var (
	dotAVX2         = dotPlain
	addScaledAVX2   = addScaledPlain
	addAVX2         = addPlain
	packAVX2        = packPlain
	distancesAVX2   = distancesPlain
	distancesAVX512 = distancesPlain
	closestAVX2     = closestPlain
	rankAVX2        = rankPlain
	dotsAVX2        = dotsPlain
)

func prefetch([]float32, []int32, int) {}

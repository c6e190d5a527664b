//go:build !amd64 || purego

package cluster

import "testing"

func eachKernel(t *testing.T, test func(t *testing.T)) { t.Run("plain", test) }

//go:build integration && slow

package consistency_test

func init() { rounds = 1000 }

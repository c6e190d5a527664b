package main

import (
	"github.com/spf13/cobra"

	"shoal/stages/assign"
)

func unpinCommand() *cobra.Command {
	return orderCommand(&cobra.Command{Use: "unpin", Short: "Let the models learn again"},
		func(c call) error { return c.Admin.Unpin(c.ctx, c.generation) },
		func(call, *assign.Set) (string, error) { return "The models are learning again.", nil })
}

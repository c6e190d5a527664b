package main

import "github.com/spf13/cobra"

func unpinCommand() *cobra.Command {
	return orderCommand(&cobra.Command{Use: "unpin", Short: "Let the models learn again"},
		func(c call) error { return c.Admin.Unpin(c.ctx, c.generation) },
		func(call, int) string { return "The models are learning again." })
}

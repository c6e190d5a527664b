package main

import "github.com/spf13/cobra"

func fileCommands() []*cobra.Command { return nil }

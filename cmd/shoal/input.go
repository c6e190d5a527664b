package main

import "github.com/spf13/cobra"

func inputCommands() []*cobra.Command { return nil }

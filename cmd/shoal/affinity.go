package main

import "github.com/spf13/cobra"

func affinityCommands() []*cobra.Command { return nil }

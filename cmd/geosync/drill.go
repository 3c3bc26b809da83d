package main

import "github.com/spf13/cobra"

func newDrillCommand(*globals) *cobra.Command { return &cobra.Command{Use: "drill", Hidden: true} }

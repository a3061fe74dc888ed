//go:build !linux

package cgroup

func moveBack() {}

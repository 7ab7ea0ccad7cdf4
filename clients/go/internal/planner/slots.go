package planner

import (
	"strconv"
	"strings"
)

// A Topology says where keys are, without I/O.
type Topology struct {
	// NodeOf names the shard of a key.
	NodeOf func(key string) string
	// SlotOf is the same for keys that one command can read. It is nil for one server.
	SlotOf func(key string) string
	// IsRing says that the servers know nothing of each other, and so refuse no key.
	IsRing bool
	// ReadsClusterReplicas says that a request that is ReadOnly may go to a replica of a cluster.
	ReadsClusterReplicas bool
}

func hashTag(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, isClosed := strings.Cut(rest, "}"); isClosed {
		return tag
	}
	return ""
}

// HashedPart is the part of a key that decides its place.
func HashedPart(key string) string {
	if tag := hashTag(key); tag != "" {
		return tag
	}
	return key
}

// ClusterSlot is the slot of a key in a cluster. go-redis keeps its own CRC16 private.
func ClusterSlot(key string) string {
	var crc uint16
	for _, char := range []byte(HashedPart(key)) {
		crc ^= uint16(char) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return strconv.Itoa(int(crc % 16384))
}

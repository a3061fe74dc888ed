package stdio

import (
	"strings"
	"testing"
	"testing/synctest"
)

// throughSDK names a protocol version in a call, as the newest revision does. This one changes nothing else.
func throughSDK(call string) string {
	return strings.Replace(call, `"params":{`, `"params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2025-03-26"},`, 1)
}

func TestACallGetsTheSameReplyWithAndWithoutTheSDK(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		synctest.Wait()
		call := request(1, `"say":"<a> \u2028 é\n"`)
		for _, line := range []string{
			call,
			strings.Replace(call, `"id":1`, `"id":"<\"a>"`, 1),
			strings.Replace(call, `"id":1`, `"id":9007199254740993`, 1),
			strings.Replace(call, `"id":1`, `"id":1e2`, 1),
			strings.Replace(call, "run_code", "unknown", 1),
			strings.Replace(call, "arguments", "Arguments", 1),
			request(2, `"say":"panic"`),
		} {
			c.send(line)
			direct, _ := c.replies.ReadString('\n')
			c.send(throughSDK(line))
			if usual, _ := c.replies.ReadString('\n'); direct != usual || usual == "" {
				t.Errorf("%s\n got %swant %s", line, direct, usual)
			}
		}
	})
}

func TestCallsThroughTheSDKKeepTheirTurnAndCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(throughSDK(request(1, `"session":"s","sleep":300`)), request(2, `"session":"s","sleep":1,"say":"second"`),
			throughSDK(request(3, `"session":"s","say":"third"`)))
		synctest.Wait()
		c.send(cancellation(1))
		c.expect(2, "second")
		c.expect(3, "third")
		c.expectSaid("cancelled second third")
	})
}

/* What stands between a solution in C or C++ and its tests. */
#undef NDEBUG
#include <assert.h>

/* Some solutions define int as long long, and their tests rely on it. */
#pragma push_macro("int")
#undef int
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((noreturn)) void sandpit_finish(const char *outcome, int line, const char *message);
__attribute__((noreturn)) void sandpit_exit(int code);
int sandpit_wants(const char *name);
void sandpit_begin(void);
void sandpit_throws(int line);
int sandpit_run(int argc, char **argv);
#ifdef __cplusplus
}
#endif
#pragma pop_macro("int")

/* The tests' assert, which no later <assert.h> and no __assert_fail of the solution's can change. */
#undef assert_
#define assert_(...) ((__VA_ARGS__) ? (void)0 : sandpit_finish("failed", __LINE__, "assert(" #__VA_ARGS__ ")"))

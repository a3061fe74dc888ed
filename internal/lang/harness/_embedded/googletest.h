/* The part of the harness for GoogleTest. */
#include <gtest/gtest.h>

/* Takes the place of RUN_ALL_TESTS. It lists the tests in the first run, and otherwise ends the run. */
static int sandpit_google() {
  testing::UnitTest &all = *testing::UnitTest::GetInstance();
  for (int s = 0; s < all.total_test_suite_count(); s++) {
    const testing::TestSuite &suite = *all.GetTestSuite(s);
    for (int t = 0; t < suite.total_test_count(); t++) {
      const testing::TestInfo &test = *suite.GetTestInfo(t);
      const std::string name = std::string(suite.name()) + "." + test.name();
      const bool isOurs = std::string(test.file()).find("test_code.") != std::string::npos;
      if (!isOurs || name.find("DISABLED_") != std::string::npos || !sandpit_wants(name.c_str())) continue;

      testing::GTEST_FLAG(filter) = name;
      testing::GTEST_FLAG(catch_exceptions) = false;
      const int status = all.Run();
      const testing::TestResult &result = *test.result();
      for (int p = 0; p < result.total_part_count(); p++) {
        const testing::TestPartResult &part = result.GetTestPartResult(p);
        const bool hasLine = part.file_name() && std::string(part.file_name()) == test.file();
        if (part.failed()) sandpit_finish("failed", hasLine ? part.line_number() : 0, part.summary());
      }
      if (status != 0) sandpit_finish("failed", 0, "the test's set-up or tear-down failed");
      if (result.Skipped() || result.start_timestamp() == 0) sandpit_finish("error", 0, "the test was skipped while it ran");
      sandpit_finish("passed", 0, "");
    }
  }
  return 0;
}

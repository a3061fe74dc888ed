import { basename } from "node:path";
import ms from "npm:ms@2.1.3";

export default function main() {
  return [basename("/data/report.csv"), ms("2 minutes")];
}

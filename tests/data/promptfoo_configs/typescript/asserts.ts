import { shout } from "./words.js";

export function isLoud(output: string): boolean {
  return output === shout(output);
}

import { ApiProvider, ProviderResponse } from "promptfoo";
import { shout } from "./words";

export default class Shouter implements ApiProvider {
  constructor(private options: { config: { ending: string } }) {}

  id = () => "shouter";

  async callApi(prompt: string): Promise<ProviderResponse> {
    return { output: shout(prompt) + this.options.config.ending };
  }
}

import { City } from "./cities.mjs";

const wanted: string = await Promise.resolve(City.Northern);

export default (output: string): boolean => output.startsWith(wanted);

export enum City {
  Northern = "OSLO",
}

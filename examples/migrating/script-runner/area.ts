interface Rectangle {
  width: number;
  height: number;
}

export const main = async ({ width, height }: Rectangle): Promise<number> => {
  console.info(`measuring ${width} by ${height}`);
  return await Promise.resolve(width * height);
};

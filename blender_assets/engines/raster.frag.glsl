/* Adds the key lamp, with its shadow and highlight, to the light that the vertices carry. */
void main()
{
  vec2 corner = floor(v_shadow.xy);
  vec2 between = v_shadow.xy - corner;
  vec4 clear = step(v_shadow.z, textureGather(key_map, (corner + 1.0) * key_texel));
  float lit = mix(mix(clear.w, clear.z, between.x), mix(clear.x, clear.y, between.x), between.y);

  vec3 n = normalize(v_normal);
  float cosine = max(dot(n, key_direction), 0.0);
  float to_half = min(dot(n, v_halfway), 1.0);
  float alpha = v_albedo.w, facing = v_diffuse.w;
  float lobe = to_half * to_half * (alpha * alpha - 1.0) + 1.0;
  float masking = 2.0 * mix(2.0 * cosine * facing, cosine + facing, alpha);
  float gloss = alpha * alpha * v_specular.w / (lobe * lobe * masking);

  vec3 radiance = v_albedo.rgb * v_diffuse.rgb + v_specular.rgb + key_radiance * (lit * cosine) * (v_albedo.rgb + gloss);
  /* The square root spends 8 bits about as sRGB does. */
  colour = vec4(sqrt(max(radiance, 0.0)), v_mask);
}

// The same lists as the command line's. A test keeps them equal.

const set = (text) => new Set(text.trim().split(/\s+/));

export const MEDIA = set(`
  3g2 3ga 3gp aac aal2-g726-16 aal2-g726-24 aal2-g726-32 aal2-g726-40 ac3 aif aifc aiff al alaw alw amr ape asf au
  avi awb caf ds2 dss dts eac3 ffconcat flac flv g711 g711a g711u g719 g722 g723 g726 g726-16 g726-24 g726-32
  g726-40 g729 g729a gsm ilbc l16 m2ts m3u m3u8 m4a m4b m4v mka mkv mov mp2 mp3 mp4 mpeg mpg mpga mts mu mulaw oga
  ogg ogv opus pcm pcma pcmu pls r16 r24 r32 r8 ra raw rf64 rm s16 s16le silk siren14 siren7 slin slin12 slin16
  slin192 slin24 slin32 slin44 slin48 slin96 sln sln12 sln16 sln192 sln24 sln32 sln44 sln48 sln8 sln96 snd spx sw
  ul ulaw ulw vob voc vox w64 wav wav49 weba webm wma wmv wv`);

export const NOTES = set(`
  csv doc docx gif htm html ini jpeg jpg json jsonl log md odt pdf png rtf rttm srt tsv txt vtt xls xlsx xml
  yaml yml`);

export const LANGUAGES = set(`
  af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy
  id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa
  sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh`);
